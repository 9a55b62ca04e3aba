import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;

/** The scheme "small": local folders, where a file has at most 1 MB and no rename replaces one. */
public class SmallDisk extends RawLocalFileSystem {
  @Override
  public URI getUri() {
    return URI.create("small:///");
  }

  /** A file for a folder named "unshared" is lost, as if it had stayed on an executor's disk. */
  @Override
  public boolean rename(Path from, Path to) throws IOException {
    if (to.getParent().getName().equals("unshared")) {
      return delete(from, false);
    }
    return !pathToFile(to).isFile() && super.rename(from, to);
  }

  /** The inherited status looks its permissions up by a "file" URI. */
  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    FileStatus found = super.getFileStatus(path);
    return new FileStatus(found.getLen(), found.isDirectory(), 1, 1 << 20, 0, found.getPath());
  }

  @Override
  public void setPermission(Path path, FsPermission permission) {}

  @Override
  public FSDataOutputStream create(
      Path path, boolean overwrite, int buffer, short copies, long block, Progressable progress)
      throws IOException {
    OutputStream file = super.create(path, overwrite, buffer, copies, block, progress);
    return new FSDataOutputStream(
        new FilterOutputStream(file) {
          private long room = 1_000_000;

          @Override
          public void write(byte[] bytes, int from, int length) throws IOException {
            room -= length;
            if (room < 0) {
              throw new IOException("No space left on device");
            }
            out.write(bytes, from, length);
          }
        },
        null);
  }
}
