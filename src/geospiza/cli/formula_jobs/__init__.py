"""The work of ``geospiza formula``, which is imported only when that command runs."""
