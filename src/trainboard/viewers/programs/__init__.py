"""Programs that run in viewers' pods. Nothing imports them: their text is passed to `python -c`.

So they work in any image that has the viewer's own program. Each gets its host, port and paths from variables, and
holds no absolute path, since the embedded cluster rewrites whatever looks like one.
"""
