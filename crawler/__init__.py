"""The Flickr client, the frontier, the quota and refresh."""
