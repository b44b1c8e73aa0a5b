"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983) on permutations and strings.

A step evaluates a batch of neighbours, so that workers can share it. `propose` chooses them with a
surrogate model of the moves, and `metropolis` may move to one of them. `state` lowers the
temperature, and restarts from children of the best solutions.
"""
