"""What every layer uses: compilation, random streams, ranking, threads and checks."""
