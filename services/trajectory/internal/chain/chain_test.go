package chain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
)

func TestAReplacedKeyChecksItsOwnRecordsAndForgesNoLaterOne(t *testing.T) {
	leaked, renewed := NewKey("first", "chain"), NewKey("first\nsecond", "chain")
	problems := func(checker Key, makers ...Key) []string {
		head, verifier := Head{}, checker.Verifier(Head{})
		for _, key := range makers {
			record, _, err := key.Linker().Next("org", head, &auditv1.Event{Type: "tool.started"})
			require.NoError(t, err)
			verifier.Add(&record, nil)
			head = HeadAt(&record)
		}
		return verifier.Finish()
	}
	assert.Empty(t, problems(renewed, leaked, leaked, renewed, renewed))
	forged := []string{"record 3 was altered, moved or inserted"}
	assert.Equal(t, forged, problems(renewed, leaked, renewed, leaked, renewed))
	assert.Equal(t, forged, problems(renewed, leaked, renewed, NewKey("first\nfirst", "chain")))
	assert.Equal(t, forged, problems(leaked, leaked, leaked, renewed))
}

func TestAReplacedKeyExcusesNoMissingRecord(t *testing.T) {
	leaked, renewed := NewKey("first", "chain"), NewKey("first\nsecond", "chain")
	next := func(key Key, previous Head, event *auditv1.Event) *Record {
		record, _, err := key.Linker().Next("org", previous, event)
		require.NoError(t, err)
		return &record
	}
	first := next(leaked, Head{}, &auditv1.Event{Type: "tool.started"})
	rotated := next(renewed, HeadAt(first), &auditv1.Event{Type: "root_key.rotated"})
	last := next(renewed, HeadAt(rotated), &auditv1.Event{Type: "tool.started"})
	problems := func(checkpoint *Record, records ...*Record) []string {
		verifier := renewed.Verifier(HeadAt(checkpoint))
		for _, record := range records {
			verifier.Add(record, nil)
		}
		return verifier.Finish()
	}
	invented := Head{Seq: last.Seq + 1, Link: "invented"}
	forged := next(leaked, invented, Expiry(invented, 0))
	assert.NotEmpty(t, problems(last, forged), "in place of the whole chain")
	assert.NotEmpty(t, problems(first, first, rotated, forged), "in place of its end")
	assert.Empty(t, problems(last, next(renewed, HeadAt(last), Expiry(HeadAt(last), 0))))
	assert.Empty(t, problems(last, first, rotated, last))
}
