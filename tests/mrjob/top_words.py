"""An ordinary mrjob program: the three commonest words of each length, in three steps."""

import re
from itertools import islice

from mrjob.job import MRJob
from mrjob.step import MRStep


class TopWords(MRJob):
    SORT_VALUES = True

    def words(self, _, line):
        for word in re.findall(r"\w+", line.lower()):
            self.increment_counter("Words", "Seen")
            yield word, 1

    def add(self, word, counts):
        yield word, sum(counts)

    def by_length(self, word, count):
        # Values are sorted as text, so the commonest must spell the smallest.
        yield len(word), (f"{10**9 - count:010}", word)

    def first_three(self, length, ranked):
        yield length, [word for _, word in islice(ranked, 3)]

    def label(self, length, words):
        yield f"{length} letters", " ".join(words)

    def steps(self):
        three = {"mapreduce.job.reduces": 3}
        return [
            MRStep(mapper=self.words, combiner=self.add, reducer=self.add, jobconf=three),
            MRStep(mapper=self.by_length, reducer=self.first_three, jobconf=three),
            MRStep(mapper=self.label),
        ]


if __name__ == "__main__":
    TopWords.run()
