package ffai.platform

import android.content.ContentResolver
import android.content.Intent
import android.graphics.Bitmap
import android.graphics.BlendMode
import android.graphics.Color
import android.graphics.ImageDecoder
import android.graphics.PixelFormat
import android.net.Uri
import android.provider.OpenableColumns
import ffai.core.Picked
import ffai.screens.t
import java.io.ByteArrayOutputStream
import java.io.FileNotFoundException
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.withContext
import okio.buffer
import okio.source

private const val PHOTO_PIXELS = 2048
private const val MAX_FILE_BYTES = 64L shl 20

/** A JPEG that a model takes. Encoding it again turns it upright, and drops the place and time that the camera put in it. */
internal fun shrunk(picture: ImageDecoder.Source): ByteArray {
    val bitmap = ImageDecoder.decodeBitmap(picture) { decoder, info, _ ->
        val scale = minOf(1.0, PHOTO_PIXELS.toDouble() / maxOf(info.size.width, info.size.height))
        decoder.setTargetSize(maxOf(1, (info.size.width * scale).toInt()), maxOf(1, (info.size.height * scale).toInt()))
        decoder.setAllocator(ImageDecoder.ALLOCATOR_SOFTWARE)
        decoder.setPostProcessor { canvas ->
            canvas.drawColor(Color.WHITE, BlendMode.DST_OVER)
            PixelFormat.UNKNOWN
        }
    }
    return ByteArrayOutputStream().also { bitmap.compress(Bitmap.CompressFormat.JPEG, 85, it) }.toByteArray()
}

/** Gives back the lasting rights to the files that were picked before. */
internal fun ContentResolver.releasePicked() = persistedUriPermissions.forEach { releasePersistableUriPermission(it.uri, Intent.FLAG_GRANT_READ_URI_PERMISSION) }

internal fun ContentResolver.picked(uri: Uri): Picked {
    val name = query(uri, arrayOf(OpenableColumns.DISPLAY_NAME), null, null, null)?.use { if (it.moveToFirst()) it.getString(0) else null } ?: "file"
    val isPicture = ImageDecoder.isMimeTypeSupported(getType(uri).orEmpty())
    return Picked(if (isPicture) name.substringBeforeLast('.') + ".jpg" else name) {
        withContext(Dispatchers.IO) { if (isPicture) shrunk(ImageDecoder.createSource(this@picked, uri)) else whole(uri) }
    }
}

private fun ContentResolver.whole(uri: Uri) = (openInputStream(uri) ?: throw FileNotFoundException("$uri")).source().buffer().use {
    require(!it.request(MAX_FILE_BYTES + 1)) { t("A file may have 64 MB.", "文件不能超过 64 MB。") }
    it.readByteArray()
}
