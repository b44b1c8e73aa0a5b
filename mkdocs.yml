site_name: Geospiza
site_description: Evolutionary computation for Python
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warnings: false
            # The methods named here are only for the engine to call.
            filters: ["!^_", "!^(assess|coded_as|decode|identity|on_islands|solutions)$"]
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
nav:
  - index.md
  - Tutorials:
      - tutorials/simulator.md
      - tutorials/deliveries.md
      - tutorials/formula.md
      - tutorials/first-ga.md
  - Optimising:
      - spaces.md
      - running.md
      - choosing-a-method.md
      - several-objectives.md
      - quality-diversity.md
      - noise.md
      - long-runs.md
      - known-results.md
      - problem-files.md
  - Methods:
      - genetic-algorithms.md
      - evolution-strategies.md
      - permutations-and-bits.md
      - programs.md
      - classifier-systems.md
  - Routes, formulas and rules:
      - tsp.md
      - vrp.md
      - formulas.md
      - rules.md
      - tables.md
      - commands.md
  - More:
      - migrating.md
      - extending.md
      - architecture.md
      - start-up.md
      - limits.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/engine.md
      - benchmarks/search.md
      - benchmarks/costly.md
      - benchmarks/spaces.md
      - benchmarks/noise.md
      - benchmarks/permutations.md
      - benchmarks/fronts.md
      - benchmarks/quality-diversity.md
      - benchmarks/pso-moead.md
      - benchmarks/programs.md
      - benchmarks/formulas.md
      - benchmarks/rules.md
      - benchmarks/classifiers.md
      - benchmarks/tsp.md
      - benchmarks/vrp.md
      - benchmarks/long-runs.md
      - benchmarks/start-up.md
      - benchmarks/interfaces.md
  - Reference:
      - reference/search.md
      - reference/algorithms.md
      - reference/operators.md
      - reference/problems.md
      - reference/tsp.md
      - reference/vrp.md
      - reference/learners.md
