# Wait in the kitchen until the button is pressed, take a picture, and then deliver to the desk.
/**:
  ros__parameters:
    formula: "F(loaded & F(photo & F desk))"
    world:
      map: "flat_map.yaml"
      start_position: [1.0, 1.0]
      execution_probability: 0.9
    regions:
      kitchen: {point: [4.0, 3.0], radius: 0.4}
      desk: {point: [1.0, 3.0], yaw: 1.57}
      stairs: {polygon: [4.3, 0.0, 5.0, 0.0, 5.0, 1.0, 4.3, 1.0], forbidden: true}
    actions:
      loaded: {at: kitchen, until: button}
      photo: {at: kitchen, service: take_photo, duration: 1.0}
