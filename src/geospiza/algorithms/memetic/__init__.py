"""A memetic search of orders and strings: a walk that learns, restarted from bred elites."""
