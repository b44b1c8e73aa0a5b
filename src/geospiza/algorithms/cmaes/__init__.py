"""CMA-ES, the covariance matrix adaptation evolution strategy (Hansen and Ostermeier, 2001)."""

from geospiza.algorithms.cmaes.strategy import CMAES as CMAES
