# Patrol a flat of four rooms, joined in a ring by four doors, and keep off the stairs. `make gazebo` drives it.
/**:
  ros__parameters:
    formula: "GF sofa & GF kitchen & GF bed & G !stairs"
    world:
      map: "flat_map.yaml"
      start_position: [1.0, 1.0]
      execution_probability: 0.9
    regions:
      sofa:
        polygon: [0.75, 0.75, 1.25, 0.75, 1.25, 1.25, 0.75, 1.25]
      kitchen:
        polygon: [3.75, 2.75, 4.25, 2.75, 4.25, 3.25, 3.75, 3.25]
      bed:
        polygon: [0.75, 2.75, 1.25, 2.75, 1.25, 3.25, 0.75, 3.25]
      stairs:
        polygon: [4.3, 0.0, 5.0, 0.0, 5.0, 1.0, 4.3, 1.0]
