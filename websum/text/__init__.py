"""Words, sentences, numbers, dates, links and tokens, with no knowledge of pages or tools."""
