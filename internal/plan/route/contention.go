package route

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/heddle-fabric/heddle/internal/plan/route/graph"
)

// What a job pays for a link, where one that is empty and that it uses already
// costs 1. The figures were tuned on machines filled by first-fit scheduling.
const (
	// collision multiplies the price for each flow that a shift meets there.
	collision = 8
	// opening is for a link that the job does not use yet, so that it leaves some to later jobs.
	opening = 3
	// filling is reached as all-to-all traffic goes from nearlyFull to full.
	filling, nearlyFull = 15, 0.8
	// overfilling is for going past that, times the hosts that are slowed for each of the job's own.
	overfilling = 600
	// skewing and then unbalancing are for the load of all host pairs, once it is
	// past tolerated and unbalanced times that of the busiest link without jobs.
	skewing, unbalancing, unbalanced = 25, 1000, 1.7
	// clash is for a flow of a phase that meets another. It outweighs all the rest.
	clash = 1e6
)

// contention is what the flows of one rail meet on each link.
type contention struct {
	links  []linkUse   // by channel
	counts []shiftWord // for each link that has been used, a run of words
	words  int
	// strictness multiplies overfilling and unbalancing. It rises with each revision, until they outweigh any collision.
	strictness float32
	floor      []float32 // by channel: the least that any bundle pays
}

type linkUse struct {
	narrow  float32 // a host's bandwidth over the link's
	crowd   float32 // the mean of collision to the power of the other jobs' flows
	mean    float32 // flows of all jobs, when all send to all
	spare   float32 // flows that are kept free for later jobs
	harmed  float32 // hosts of the jobs that use it, for each of this one's
	peak    float32 // flows in the other jobs' phases
	bundles int32   // of this job
	counts  int32   // where its words start; those at 0 stay empty
}

// A shiftWord counts the flows of 64 shifts, in three binary digits.
type shiftWord [3]uint64

// A bundle is the flows from the ranks on one switch to one rank.
type bundle struct {
	shifts []shiftSet // the shifts that they belong to
	each   float32    // 1 over their number
	mean   float32
}

type shiftSet struct {
	word int32
	bits uint64
}

// fill makes b the bundle from some ranks to another, of n.
func (b *bundle) fill(from []int, to, n int) {
	b.shifts, b.each, b.mean = b.shifts[:0], 1/float32(len(from)), float32(len(from))/float32(n-1)
	for _, rank := range from {
		shift := to - rank
		if shift < 0 {
			shift += n
		}
		if last := len(b.shifts) - 1; last < 0 || b.shifts[last].word != int32(shift>>6) {
			b.shifts = append(b.shifts, shiftSet{word: int32(shift >> 6)})
		}
		b.shifts[len(b.shifts)-1].bits |= 1 << (shift & 63)
	}
}

func newContention(g *graph.Graph, ranks int, hostSlow float32, others []Usage) *contention {
	c := &contention{links: make([]linkUse, len(g.Channels)), words: (ranks + 63) / 64, strictness: 1}
	c.counts = make([]shiftWord, c.words)
	for i, channel := range g.Channels {
		c.links[i] = linkUse{narrow: channel.Slow / hostSlow, crowd: 1, harmed: 1}
	}
	for _, u := range others {
		harmed := float32(len(u.switches)) / float32(ranks)
		for i, channel := range u.channels {
			l := &c.links[channel]
			l.crowd *= 1 + (collision-1)*min(u.mean[i], 1)
			l.mean, l.harmed, l.peak = l.mean+u.mean[i], l.harmed+harmed, l.peak+float32(u.peak[i])
		}
	}
	c.floor = make([]float32, len(c.links))
	for i := range c.links {
		c.floor[i] = c.links[i].floor()
	}
	return c
}

func (l *linkUse) floor() float32 { return l.crowd + l.fullness(0) }

// fullness is the price of adding so many flows of all-to-all traffic.
func (l *linkUse) fullness(flows float32) float32 {
	if past := (l.mean+l.spare+flows)*l.narrow - nearlyFull; past > 0 {
		return filling / ((1 - nearlyFull) * (1 - nearlyFull)) * past * past
	}
	return 0
}

// tolerable is the fullest that a link is left, and bearable the same where no small move helps.
const tolerable, bearable = 1.02, 1.05

func (l *linkUse) isOverfull(more float32) bool { return (l.mean+more)*l.narrow > tolerable }

// fullest returns how full the fullest of this job's links is.
func (c *contention) fullest() (most float32) {
	for i := range c.links {
		if l := &c.links[i]; l.bundles > 0 {
			most = max(most, l.mean*l.narrow)
		}
	}
	return most
}

// hasRoomFor reports whether all-to-all traffic fits beside that of the others.
func (c *contention) hasRoomFor(u Usage) bool {
	for i, channel := range u.channels {
		if c.links[channel].isOverfull(u.mean[i]) {
			return false
		}
	}
	return true
}

// keepFree holds a few links of a switch for its idle hosts. A small job cannot
// split its traffic finely, so it needs whole links, and to the same spines as
// its other switches have free. Hence every switch keeps its last ones.
func (c *contention) keepFree(g *graph.Graph, links []link, idle int32) {
	const perHost, most = 0.9, 5
	left := min(perHost*float32(idle), most)
	for _, l := range slices.SortedStableFunc(slices.Values(links), func(a, b link) int { return cmp.Compare(b.to, a.to) }) {
		there, back := &c.links[l.channel], &c.links[g.Channels[l.channel].Back]
		spare := max(min(left, 1-max(there.mean, back.mean)), 0)
		left -= spare
		for _, use := range []*linkUse{there, back} {
			use.spare, use.crowd = use.spare+spare, use.crowd*(1+(collision-1)*spare)
		}
	}
}

// add puts a bundle on a channel, or with a sign of -1 takes it off.
func (c *contention) add(channel int32, b *bundle, sign int32) {
	l := &c.links[channel]
	l.mean, l.bundles = l.mean+float32(sign)*b.mean, l.bundles+sign
	if l.counts == 0 {
		if len(c.counts)+c.words > cap(c.counts) {
			c.counts = slices.Grow(c.counts, 3*len(c.counts)) // append would copy it all many more times
		}
		l.counts, c.counts = int32(len(c.counts)), c.counts[:len(c.counts)+c.words]
	}
	c.floor[channel] = l.floor()
	borrow := uint64(int64(sign >> 1)) // all ones when subtracting
	for _, set := range b.shifts {
		word, carry := &c.counts[l.counts+set.word], set.bits
		for i, digit := range word {
			word[i], carry = digit^carry, carry&(digit^borrow)
		}
	}
}

// price is what a bundle pays for a channel, apart from phases and the balance of all pairs.
func (c *contention) price(channel int32, b *bundle) float32 {
	l := &c.links[channel]
	once, twice := 0, 0
	for _, set := range b.shifts {
		word := &c.counts[l.counts+set.word]
		several := (word[1] | word[2]) & set.bits
		once, twice = once+bits.OnesCount64(word[0]&set.bits|several), twice+bits.OnesCount64(several)
	}
	price := l.crowd * (1 + (collision-1)*(float32(once)+collision*float32(twice))*b.each)
	if l.bundles == 0 {
		price += opening
	}
	if over := (l.mean+b.mean)*l.narrow - 1; over > 0 {
		price += c.strictness * overfilling * l.harmed * min(over/b.mean, 1) * (0.1 + over)
	}
	return price + l.fullness(b.mean)
}
