"""What ``geospiza compile`` runs."""
