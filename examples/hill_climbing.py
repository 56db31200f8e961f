"""A strategy of one's own: `egnas --plugin hill_climbing.py search digits --strategy climb`."""

import egnas


class HillClimbing(egnas.Phased):
    def phases(self):
        trials = yield [self.job(self.space.sample(self.random)) for _ in range(8)]
        while True:
            best = max(trials, key=lambda trial: trial.fitness)
            self.generation += 1
            genomes = [self.neighbour(best.job.genome) for _ in range(4)]
            trials = [best, *(yield [self.job(each, parents=(best.id,)) for each in genomes])]

    def neighbour(self, genome):
        loci = self.space.structure_loci + self.space.hyperparameter_loci
        locus = loci[self.random.integers(len(loci))]
        values = self.space.choices[locus.name]
        return locus.write(genome, values[self.random.integers(len(values))])


egnas.add_strategy("climb", HillClimbing)
