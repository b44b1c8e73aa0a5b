"""The work of ``geospiza rules``, which is imported only when that command runs."""
