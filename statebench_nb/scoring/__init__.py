"""From rows to scores. torch is imported only once there is something to compute."""
