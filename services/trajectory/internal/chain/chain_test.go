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
