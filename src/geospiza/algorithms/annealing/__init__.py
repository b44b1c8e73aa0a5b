"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983) on permutations and strings.

A step evaluates a batch of neighbours, so that workers can share it. `propose` chooses them with a
surrogate model of the moves, and `accept` moves to one of them, guarded by a tabu list. `state`
lowers the temperature, and restarts from children of the best solutions, as a memetic algorithm
does (Moscato, 1989).
"""
