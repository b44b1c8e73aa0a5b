"""The covariance matrix adaptation evolution strategy."""

from geospiza.algorithms.cmaes.strategy import CMAES as CMAES
