# Dock, then patrol shelves A and B for ever, never enter the forklift lane, and charge when the battery is low.
/**:
  ros__parameters:
    # A visit counts only with a good battery, so the robot breaks off at once, and waits until it is charged.
    formula: "(!(shelf_a | shelf_b) U dock) & GF(shelf_a & !battery_low) & GF(shelf_b & !battery_low)
      & G(battery_low -> F charger) & G !lane"
    world:
      map: "warehouse_map.yaml"
      cell_size: 0.5
      robot_radius: 0.22
      start_position: [2.25, 2.25]
      execution_probability: 0.9
    regions:
      dock:
        polygon: [0.5, 0.5, 1.5, 0.5, 1.5, 1.5, 0.5, 1.5]
      charger:
        polygon: [0.5, 5.5, 1.5, 5.5, 1.5, 6.5, 0.5, 6.5]
      shelf_a:
        polygon: [4.0, 5.5, 5.0, 5.5, 5.0, 6.0, 4.0, 6.0]
      shelf_b:
        polygon: [8.5, 2.0, 9.0, 2.0, 9.0, 3.0, 8.5, 3.0]
      lane:
        polygon: [5.8, 0.2, 6.7, 0.2, 6.7, 3.7, 5.8, 3.7]
    signals:
      battery_low:
        type: battery
        topic: battery_state
        on_probability: 0.02
        clears_at: charger
    robot:
      max_speed: 0.8
      max_turn_rate: 2.5
      max_acceleration: 1.5
      max_turn_acceleration: 8.0
    base:
      battery_range: 40.0
