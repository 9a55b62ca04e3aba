import org.apache.kafka.clients.consumer.ConsumerRecord;

class Records {
  record Row(long id, int headers) {}

  static Row of(ConsumerRecord<byte[], Long> record) {
    return new Row(record.value(), record.headers().toArray().length);
  }
}
