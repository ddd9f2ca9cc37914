# The files named patrol-*, and those in unfinished-2, were saved for this task. Never save them again.
/**:
  ros__parameters:
    formula: "GF a & GF b & GF c & G !wet"
    world:
      layout:
        - "a . . b"
        - ". . . ."
        - "c . wet ."
      start_cell: [1, 1]
      execution_probability: 0.9
    training:
      hidden_units: [96, 64]
