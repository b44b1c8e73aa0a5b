"""The tasks of ``costly.py``: one half to tune on, and one half held out."""
