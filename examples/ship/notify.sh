#!/bin/sh
# Gets one event as JSON on stdin. A real one would post it to a chat.
cat >>../events
