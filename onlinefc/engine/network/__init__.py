"""The pretrained network: what it is told of a meter, its layers, and its calibration."""
