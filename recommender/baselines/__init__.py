"""The standard item-aware methods of tag recommendation, as TagRec defines them, and EASE."""
