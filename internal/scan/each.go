package scan

// Each hands every batch of a scan to consume, in order, on the caller's goroutine.
func Each(s Scan, consume func(*Batch) error) error {
	reader := s.NewReader()
	for morsel := range s.Morsels() {
		reader.Open(morsel)
		for {
			batch, err := reader.Next()
			if err != nil {
				return err
			}
			if batch == nil {
				break
			}
			if err := consume(batch); err != nil {
				return err
			}
		}
	}
	return nil
}
