"""Past days forecast as the service would have, and scored."""
