"""A local Flickr and a synthetic world."""
