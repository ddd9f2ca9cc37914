# Nav2's 30 m x 50 m warehouse: dock once, then patrol two shelves and keep off the forklift lane.
# Copy warehouse.yaml and warehouse.pgm from nav2_bringup/maps into a folder nav2_maps beside this file.
/**:
  ros__parameters:
    formula: "(!(shelf_a | shelf_b) U dock) & GF shelf_a & GF shelf_b & G !Forklift"
    world:
      map: "nav2_maps/warehouse.yaml"
      cell_size: 0.5
      robot_radius: 0.0
      start_position: [0.2, 2.2]
      execution_probability: 0.7
    regions:
      dock:
        polygon: [-14.1, -1.0, -13.1, -1.0, -13.1, 0.0, -14.1, 0.0]
      shelf_a:
        polygon: [1.4, -19.0, 2.4, -19.0, 2.4, -18.0, 1.4, -18.0]
      shelf_b:
        polygon: [1.4, 13.0, 2.4, 13.0, 2.4, 14.0, 1.4, 14.0]
      Forklift:
        polygon: [-6.1, -3.5, 9.9, -3.5, 9.9, -2.5, -6.1, -2.5]
