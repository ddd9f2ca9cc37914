# Copy this file, and change the formula and the layout. Every other value is its default.
# docs/task-file.md has all the keys, with those for maps, signals and real robots.
/**:
  ros__parameters:
    formula: "F(pickup & F drop) & G !wet"  # Keep the quotes.
    objective: safest                       # Or paper.
    learner: auto                           # Or reduced_variance, or model_based, the quickest.
    on_violation: stop                      # Or continue.
    soft: false                             # True to accept a task that cannot be done without a violation.
    world:
      # . is free, # an obstacle, a,b labels, and a trailing * a cell that cannot be left.
      layout:
        - ". . . .   .   . pickup"
        - ". # # .   .   . ."
        - ". . . .   .   . ."
        - ". . . wet wet . ."
        - ". . . .   .   . drop"
      start_cell: [0, 0]                    # [row, column], with row 0 on top.
      execution_probability: 0.7            # The chance that the commanded move is the one made.
      slip: others                          # Or sideways.
      can_stay: true
