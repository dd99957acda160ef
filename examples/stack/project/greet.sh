#!/bin/sh
echo "Hi"
