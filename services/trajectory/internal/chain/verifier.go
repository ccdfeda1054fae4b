package chain

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

const maxProblems = 20

// Verifier checks a whole chain, one record at a time.
type Verifier struct {
	linker     *Linker
	checkpoint Head
	head       Head
	// generation is the newest key that the chain has reached.
	generation int
	// unexplained is, by session and then user, the missing content that no erasure has accounted for yet.
	unexplained map[string]map[string]missing
	// gaps are the runs of missing records that no expiry has accounted for yet.
	gaps     []gap
	problems []string
	omitted  int
}

type missing struct {
	firstSeq, count int64
}

func (m missing) plus(more missing) missing {
	return missing{firstSeq: min(cmp.Or(m.firstSeq, more.firstSeq), more.firstSeq), count: m.count + more.count}
}

func total(byUser map[string]missing) (sum missing) {
	for _, m := range byUser {
		sum = sum.plus(m)
	}
	return sum
}

type gap struct {
	first int64
	next  Record
}

// Verifier expects a chain that passes through checkpoint.
func (k Key) Verifier(checkpoint Head) *Verifier {
	return &Verifier{linker: k.Linker(), checkpoint: checkpoint, unexplained: map[string]map[string]missing{}}
}

func (v *Verifier) problem(format string, args ...any) {
	if len(v.problems) == maxProblems {
		v.omitted++
		return
	}
	v.problems = append(v.problems, fmt.Sprintf(format, args...))
}

func (v *Verifier) gap(first, last int64) {
	if first == last {
		v.problem("record %d is missing", first)
	} else {
		v.problem("records %d to %d are missing", first, last)
	}
}

// Add takes the next record, and the digest of the content that is stored for it now, if any.
func (v *Verifier) Add(record *Record, contentDigest []byte) {
	if record.Seq > v.checkpoint.Seq {
		v.generation = max(v.generation, v.checkpoint.Generation())
	}
	switch generation := HeadAt(record).Generation(); {
	case generation < v.generation:
		// Not even across a gap, or a replaced key could forge the expiry that excuses it.
		v.problem("record %d was altered, moved or inserted", record.Seq)
	case record.Seq > v.head.Seq+1 && len(v.gaps) < maxProblems:
		v.gaps = append(v.gaps, gap{first: v.head.Seq + 1, next: *record})
		// If every record had expired, the first one left is the expiry itself.
		if record.Type == expiryType && v.linker.Follows(ExpiredThrough(record), record) {
			v.excuseGap(record)
		}
	case record.Seq > v.head.Seq+1:
		v.gap(v.head.Seq+1, record.Seq-1)
	case !v.linker.Follows(v.head, record):
		v.problem("record %d was altered, moved or inserted", record.Seq)
	case record.Type == erasureType:
		// An erasure excuses no more than it deleted.
		if total(v.unexplained[record.SessionID]).count <= erasedCount(record) {
			delete(v.unexplained, record.SessionID)
		}
	case record.Type == personErasureType:
		v.excusePerson(record.Subject, erasedCount(record))
	case record.Type == expiryType:
		v.excuseGap(record)
	}
	v.head = HeadAt(record)
	if generation := v.head.Generation(); generation < len(v.linker.macs) {
		v.generation = max(v.generation, generation)
	}
	if v.head.Seq == v.checkpoint.Seq && v.head != v.checkpoint {
		v.problem("record %d is not the one that was checkpointed: the chain was cut back, then continued", record.Seq)
	}
	v.checkContent(record, contentDigest)
}

func (v *Verifier) excusePerson(userID string, erased int64) {
	for _, byUser := range v.unexplained {
		erased -= byUser[userID].count
	}
	for _, byUser := range v.unexplained {
		if erased >= 0 {
			delete(byUser, userID)
		}
	}
}

// excuseGap accepts the gap that ends exactly where a sound expiry does.
func (v *Verifier) excuseGap(expiry *Record) {
	through := ExpiredThrough(expiry)
	v.gaps = slices.DeleteFunc(v.gaps, func(g gap) bool { return v.linker.Follows(through, &g.next) })
}

func (v *Verifier) checkContent(record *Record, digest []byte) {
	switch {
	case bytes.Equal(digest, record.Digest):
	case len(digest) > 0:
		v.problem("the content of record %d was altered", record.Seq)
	default:
		if v.unexplained[record.SessionID] == nil {
			v.unexplained[record.SessionID] = map[string]missing{}
		}
		byUser := v.unexplained[record.SessionID]
		byUser[record.UserID] = byUser[record.UserID].plus(missing{firstSeq: record.Seq, count: 1})
	}
}

// Finish returns what is wrong with the chain, once the last record has been added.
func (v *Verifier) Finish() []string {
	for _, g := range v.gaps {
		v.gap(g.first, g.next.Seq-1)
	}
	if v.head.Seq < v.checkpoint.Seq {
		v.gap(v.head.Seq+1, v.checkpoint.Seq)
	}
	var sessions []missing
	for _, byUser := range v.unexplained {
		if len(byUser) > 0 {
			sessions = append(sessions, total(byUser))
		}
	}
	slices.SortFunc(sessions, func(a, b missing) int { return cmp.Compare(a.firstSeq, b.firstSeq) })
	for _, m := range sessions {
		v.problem("content was deleted with no record of an erasure: %d missing in one session, from record %d on", m.count, m.firstSeq)
	}
	if v.omitted > 0 {
		return append(v.problems, fmt.Sprintf("and %d more problems", v.omitted))
	}
	return v.problems
}
