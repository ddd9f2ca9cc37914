# Gao, Hajinezhad, Zhang, Kantaros and Zavlanos (ICCPS 2019), case study II:
# visit A, B and T in that order, patrol A and B for ever, and never touch C.
/**:
  ros__parameters:
    formula: "F(A & F(B & F T)) & GF A & GF B & G !C"
    objective: paper
    learner: reduced_variance
    on_violation: continue
    laps: 3
    world:
      layout:
        - ". . . . . . . . . ."
        - ". . . . . . . . . ."
        - ". . C . . . . A . ."
        - ". . . C . . . . . ."
        - ". . . . C . . . . ."
        - ". . B . . C . . . ."
        - ". . . . . . C . . ."
        - ". . . . . . . . . ."
        - ". . . . . . . . T ."
        - ". . . . . . . . . ."
      start_cell: [4, 1]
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
