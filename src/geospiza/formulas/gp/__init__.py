"""The compiled genetic programming, on weighted trees in float32."""
