-- +goose Up
-- In the scope's chain, a seq that is not below that of any record from before a time or, without
-- earlier, not above that of any from then on. Times rise only roughly with seq: so it guesses by
-- halving, and then asks the block index, the only one on seq + 0, for those on the wrong side.
-- +goose StatementBegin
CREATE FUNCTION trajectory.edge(micros bigint, earlier boolean) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog SET enable_seqscan = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    org uuid := platform.org_id();
    low bigint := 0;
    high bigint := coalesce((SELECT max(seq) FROM trajectory.records WHERE org_id = org), 0) + 1;
    middle bigint;
BEGIN
    WHILE low < high LOOP
        middle := (low + high) / 2;
        IF (SELECT unix_micros >= micros FROM trajectory.records WHERE org_id = org AND seq = middle) THEN
            high := middle;
        ELSE
            low := middle + 1;
        END IF;
    END LOOP;
    IF earlier THEN
        RETURN greatest(low, (SELECT max(seq + 0) FROM trajectory.records WHERE org_id = org AND unix_micros < micros AND seq + 0 > low));
    END IF;
    RETURN least(low, (SELECT min(seq + 0) FROM trajectory.records WHERE org_id = org AND unix_micros >= micros AND seq + 0 < low));
END $$;
-- +goose StatementEnd
REVOKE ALL ON FUNCTION trajectory.edge FROM PUBLIC;
GRANT EXECUTE ON FUNCTION trajectory.edge TO ffai_app;
