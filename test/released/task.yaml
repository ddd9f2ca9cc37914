# The files beside this one were saved for it, one in each released format. Never save them again.
/**:
  ros__parameters:
    formula: "F goal & G !wet"
    world:
      layout:
        - ". . goal"
        - ". wet ."
      start_cell: [1, 0]
    training:
      hidden_units: [32, 24]
      sample_budget: 30000
