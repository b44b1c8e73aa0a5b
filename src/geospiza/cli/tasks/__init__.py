"""The work of ``geospiza formula`` and ``geospiza rules``, imported only when one of them runs."""
