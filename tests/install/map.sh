#!/bin/sh
# A Streaming mapper that counts words, for the `aggregate` reducer.
awk '{ for (at = 1; at <= NF; at++) print "LongValueSum:" $at "\t1" }'
