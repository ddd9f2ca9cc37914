# Gao, Hajinezhad, Zhang, Kantaros and Zavlanos (ICCPS 2019), case study I:
# visit A and then T, and never touch C.
/**:
  ros__parameters:
    formula: "F(A & F T) & G !C"
    objective: paper
    learner: reduced_variance
    on_violation: continue
    world:
      layout:
        - "C . . . B"
        - ". . C C ."
        - ". . . . ."
        - ". . . . ."
        - "A . C . T"
      start_cell: [0, 1]
      execution_probability: 0.7
      slip: others
      can_stay: false
    rewards:
      accepting: -1.0
      rejecting: -10.0
      deadlock: -100.0
      other: -2.0
      discount: 0.99  # The paper gives none.
    training:
      hidden_units: [400, 300]
      target_backups: 1
