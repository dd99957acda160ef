#!/bin/sh
set -e
sh greet.sh | grep -q '^H'
