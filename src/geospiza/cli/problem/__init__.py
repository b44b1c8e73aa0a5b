"""Reading the TOML file of ``geospiza run`` and ``geospiza suggest``."""
