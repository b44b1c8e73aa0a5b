"""What the route solvers share: places, their distances and neighbours, and their files."""
