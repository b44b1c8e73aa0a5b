"""The default method for integers, mixed spaces and constraints."""

from geospiza.algorithms.auto.mixed.relay import start as start
