//! Random graphs, and the model: what their partitions hold when nothing goes wrong.

use fastrand::Rng;
use firesteel_scheduler::*;

/// Stands for a partition's records.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    pub hash: u64,
    /// The coins that fell heads on the way to it. Two values that saw one coin fall differently
    /// cannot both match the model.
    pub heads: u64,
}

pub enum Read {
    Narrow(RddId, u32),
    Map(ShuffleId, RddId, u32),
}

#[derive(Clone, Default)]
pub struct Vertex {
    pub spec: RddSpec,
    /// Each partition tosses a coin whenever it is computed; this is the first one's bit.
    coins: Option<u32>,
    /// Whether it descends from a toss.
    pub chancy: bool,
    /// Whether its tasks run as a gang.
    pub gang: bool,
}

const MOST_PARTITIONS: u32 = 8;

/// An RDD's id is its index, and a shuffle's id is its parent's.
#[derive(Default)]
pub struct Graph {
    pub vertices: Vec<Vertex>,
    /// The RDDs that jobs and other RDDs may use.
    pub public: Vec<RddId>,
    /// Whether map tasks report digests. If they do, a toss need not be declared.
    pub digests: bool,
    coins: u32,
}

impl Graph {
    pub fn random(rng: &mut Rng) -> Self {
        let mut graph = Self { digests: rng.bool(), ..Self::default() };
        for _ in 0..rng.usize(2..10) {
            let mut spec = graph.operator(rng);
            spec.cached = rng.u8(..4) == 0;
            spec.barrier = rng.u8(..24) == 0;
            if rng.u8(..6) == 0 {
                let places = [Place::Node(NodeId(rng.u32(..3))), Place::Executor(ExecutorId(1))];
                spec.preferred =
                    (0..spec.partitions).map(|_| vec![places[rng.usize(..2)]]).collect();
            }
            let id = graph.push(spec, None);
            graph.public.push(id);
        }
        graph
    }

    fn operator(&mut self, rng: &mut Rng) -> RddSpec {
        let new = |partitions, dependencies| RddSpec::new(RddId(0), partitions, dependencies);
        let count = rng.u32(1..5);
        if self.public.is_empty() {
            return new(count, vec![]);
        }
        let (a, b) = (self.pick(rng), self.pick(rng));
        let (of_a, of_b) = (self[a].spec.partitions, self[b].spec.partitions);
        match rng.u8(..12) {
            0 => new(count, vec![]),
            1 => new(of_a, vec![one_to_one(a)]),
            2 if of_a == of_b => new(of_a, vec![one_to_one(a), one_to_one(b)]),
            3 if of_a + of_b <= MOST_PARTITIONS => new(
                of_a + of_b,
                vec![narrow(a, Mapping::Offset(0)), narrow(b, Mapping::Offset(of_a))],
            ),
            4 => {
                let rows = (0..count).map(|_| vec![rng.u32(..of_a), rng.u32(..of_a)]);
                new(count, vec![narrow(a, Mapping::Table(rows.collect()))])
            }
            5 => new(count, vec![narrow(a, Mapping::Other)]),
            6 => new(of_a, vec![one_to_one(a), self.shuffle(b, rng)]),
            7 | 8 => new(count, vec![self.shuffle(a, rng), self.shuffle(b, rng)]),
            _ => new(count, vec![self.shuffle(a, rng)]),
        }
    }

    /// Favours recent RDDs, which makes graphs deep.
    pub fn pick(&self, rng: &mut Rng) -> RddId {
        let count = self.public.len();
        self.public[rng.usize(..count).max(rng.usize(..count))]
    }

    /// Sometimes gives the records random keys first.
    fn shuffle(&mut self, mut parent: RddId, rng: &mut Rng) -> Dependency {
        if rng.u8(..4) == 0 && self.coins < u64::BITS {
            let map = |graph: &Self, parent| {
                RddSpec::new(RddId(0), graph[parent].spec.partitions, vec![one_to_one(parent)])
            };
            let toss = RddSpec { indeterminate: !self.digests || rng.bool(), ..map(self, parent) };
            parent = self.push(toss, Some(self.coins));
            self.coins += MOST_PARTITIONS;
            if rng.bool() {
                parent = self.push(map(self, parent), None);
            }
        }
        Dependency::Shuffle { id: ShuffleId(parent.0), parent }
    }

    fn push(&mut self, spec: RddSpec, coins: Option<u32>) -> RddId {
        let id = RddId(self.vertices.len() as u64);
        let (mut chancy, mut gang) = (coins.is_some(), spec.barrier);
        for dependency in &spec.dependencies {
            chancy |= self[parent(dependency)].chancy;
            gang |= matches!(dependency, Dependency::Narrow { parent, .. } if self[*parent].gang);
        }
        self.vertices.push(Vertex { spec: RddSpec { id, ..spec }, coins, chancy, gang });
        id
    }

    pub fn lineage(&self, rdd: RddId) -> Vec<RddSpec> {
        let mut wanted = vec![rdd];
        let mut lineage = Vec::new();
        for Vertex { spec, .. } in self.vertices.iter().rev() {
            if wanted.contains(&spec.id) {
                wanted.extend(spec.dependencies.iter().map(parent));
                lineage.insert(0, spec.clone());
            }
        }
        lineage
    }

    pub fn reads(&self, rdd: RddId, partition: u32) -> Vec<Read> {
        let mut reads = Vec::new();
        for dependency in &self[rdd].spec.dependencies {
            let parent = parent(dependency);
            let all = 0..self[parent].spec.partitions;
            let narrow = |partition| Read::Narrow(parent, partition);
            match dependency {
                Dependency::Shuffle { id, .. } => {
                    reads.extend(all.map(|n| Read::Map(*id, parent, n)))
                }
                Dependency::Narrow { mapping, .. } => match mapping {
                    Mapping::OneToOne => reads.push(narrow(partition)),
                    Mapping::Offset(by) => {
                        reads.extend(all.filter(|n| n + by == partition).map(narrow))
                    }
                    Mapping::Table(rows) => {
                        reads.extend(rows[partition as usize].iter().copied().map(narrow));
                    }
                    Mapping::Other => reads.push(narrow((partition + 1) % all.end)),
                },
            }
        }
        reads
    }

    /// A partition's value, given what it read and how the coins would fall.
    pub fn derive(&self, rdd: RddId, partition: u32, inputs: &[Value], coins: u64) -> Value {
        let mix = |a: u64, b: u64| (a.rotate_left(23) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let heads = self[rdd].coins.map_or(0, |first| coins & 1 << (first + partition));
        let own = [rdd.0, partition.into(), heads.count_ones().into()].into_iter().fold(1, mix);
        inputs.iter().fold(Value { hash: own, heads }, |value, input| Value {
            hash: mix(value.hash, input.hash),
            heads: value.heads | input.heads,
        })
    }

    /// All partitions of `rdd`, when each coin is tossed once and falls as given.
    pub fn model(&self, rdd: RddId, coins: u64) -> Vec<Value> {
        let mut values: Vec<Vec<Value>> = Vec::new();
        for Vertex { spec, .. } in &self.vertices[..=rdd.0 as usize] {
            let value = |partition| {
                let read = |(Read::Narrow(rdd, n) | Read::Map(_, rdd, n))| {
                    values[rdd.0 as usize][n as usize]
                };
                let inputs: Vec<_> = self.reads(spec.id, partition).into_iter().map(read).collect();
                self.derive(spec.id, partition, &inputs, coins)
            };
            values.push((0..spec.partitions).map(value).collect());
        }
        values.pop().unwrap()
    }
}

impl std::ops::Index<RddId> for Graph {
    type Output = Vertex;

    fn index(&self, rdd: RddId) -> &Vertex {
        &self.vertices[rdd.0 as usize]
    }
}

fn parent(dependency: &Dependency) -> RddId {
    let (Dependency::Narrow { parent, .. } | Dependency::Shuffle { parent, .. }) = dependency;
    *parent
}

fn narrow(parent: RddId, mapping: Mapping) -> Dependency {
    Dependency::Narrow { parent, mapping }
}

fn one_to_one(parent: RddId) -> Dependency {
    narrow(parent, Mapping::OneToOne)
}
