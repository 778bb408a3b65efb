"""One HTML file that shows a result, works offline and loads nothing.

`content` is what a report may say, and `fit` says it of a fit; dynamics and tracking have their own. `page` fills the
template with it. `charts` packs the panels for the script that draws them.
"""
