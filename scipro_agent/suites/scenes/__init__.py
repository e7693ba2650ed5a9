"""The physics behind each dataset. A scene function takes `Dice` and returns a `Scene`."""
