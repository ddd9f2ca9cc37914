# Scan shelf A and pass shelf B for ever. When the battery is low, dock, wait until it is charged, and undock.
/**:
  ros__parameters:
    formula: "GF(scanned & !battery_low) & GF(shelf_b & !battery_low)
      & G((battery_low & !charger) -> F(docked & F undocked))
      & G(docked -> (charger U undocked)) & G(docked -> (!undocked U !battery_low))"
    world:
      map: "warehouse_map.yaml"
      cell_size: 0.5
      start_position: [2.25, 2.25]
      execution_probability: 0.9
    regions:
      charger: {point: [1.25, 5.75], yaw: 3.14}
      shelf_a: {point: [4.25, 5.75], yaw: 1.57}
      shelf_b: {polygon: [8.5, 2.0, 9.0, 2.0, 9.0, 3.0, 8.5, 3.0]}
      lane: {polygon: [5.8, 0.2, 6.7, 0.2, 6.7, 3.7, 5.8, 3.7], forbidden: true}
    signals:
      battery_low: {type: battery, topic: battery_state, on_probability: 0.02, off_probability: 0.02, clears_at: charger}
    actions:
      scanned: {at: shelf_a, service: scan_shelf, duration: 1.5}
      docked:
        at: charger
        action: dock_robot
        type: nav2_msgs/action/DockRobot
        goal: {use_dock_id: true, dock_id: home_dock, navigate_to_staging_pose: false}
        duration: 2.0
      undocked: {at: charger, action: undock_robot, type: nav2_msgs/action/UndockRobot, duration: 2.0}
    robot:
      max_speed: 0.8
      max_turn_rate: 2.5
      max_acceleration: 1.5
      max_turn_acceleration: 8.0
    base:
      battery_range: 40.0
