package usage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADayStartsOnItsOwnDateWhereClocksSkipMidnight(t *testing.T) {
	for _, name := range []string{"America/Santiago", "America/Havana", "Asia/Beirut", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		r := report{interval: "day", zone: zone}
		for noon := time.Date(2024, 1, 1, 12, 0, 0, 0, zone); noon.Year() == 2024; noon = noon.AddDate(0, 0, 1) {
			assert.Equal(t, noon.Format(time.DateOnly), time.Unix(r.intervalOf(noon), 0).In(zone).Format(time.DateOnly), name)
		}
	}
}
