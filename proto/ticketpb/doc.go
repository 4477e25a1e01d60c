// Package ticketpb holds the handles that flightsql gives its clients, and reads back from them.
package ticketpb
