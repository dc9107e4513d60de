"""Boxes, text and layout: what every picture is drawn with."""
